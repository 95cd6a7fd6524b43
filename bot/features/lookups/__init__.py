"""Wikipedia, the web, maths and image prompts."""
