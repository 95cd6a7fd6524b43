"""Model-written examples, by which sentences are told apart by meaning. A multilingual embedder carries them over."""


def _lines(text: str) -> tuple[str, ...]:
    return tuple(line.strip() for line in text.replace("\n", "|").split("|") if line.strip())


# What goes on being true of a person.
LIMITS = _lines("""
    I am allergic to something. | I can't do that. | I avoid it. | I don't like it. | I prefer this to that.
    I have a medical condition. | I am vegetarian. | I am afraid of it. | I don't have one. | I never use those.
""")
LIFE = _lines("""
    I live in a city. | I work as a teacher. | I have two children. | I am 40 years old. | I have a degree.
    I own a car. | I have a dog. | I play a sport regularly. | I like music. | I live with my partner.
    I am from another country. | I am on a small budget.
""")
# What is said in the first person, and matters only for the moment.
PASSING = _lines("""
    I think that's a great idea! | I'll try that, thanks. | I'm so happy for you! | I'm curious about that.
    I appreciate your help. | I was wondering about it. | It means a lot to me. | I'm thinking about it.
    I'm looking for some advice. | I'll look into that. | I love that idea! | I want to know more about it.
    I'm so proud of you. | I've been feeling great lately.
""")
# The kinds of fact that a picture of someone is made of.
KINDS = tuple(
    map(
        _lines,
        (
            "I work as an engineer. | I am a doctor. | My job is in an office. | I am a student.",
            "I live in Toronto. | I am from Spain. | My home is in a small town.",
            "My daughter is six. | I am married. | My brother is older than me.",
            "I have an allergy. | I have diabetes. | I take medication for my illness.",
            "I play the guitar. | My hobby is painting. | I go running every week.",
            "I have a cat. | My pet is called Max. | We keep animals.",
            "I am vegetarian. | I don't eat pork. | My favourite food is pasta.",
            "I can't swim. | I don't have a licence. | I am unable to do that.",
            "My name is Sam. | I am 30 years old. | I speak two languages.",
            "I love old films. | I hate crowds. | I always prefer the quiet one.",
        ),
    )
)

# Kinds of message.
ABOUT_ME = _lines("""
    What do you know about me? | Describe me. | Who am I? | Summarise what I have told you about myself.
    What kind of person am I? | Do you remember me? | Write a short bio of me. | Sum me up. | How well do you know me?
    Tell me about myself. | List the facts you have on me. | Introduce me to someone. | What do you think of me?
""")
FOLLOW_UP = _lines("""
    When was that? | Where was it? | Who said that? | Why? | Tell me more. | And then what happened? | Are you sure?
    How long ago was it? | What else? | Can you give more details? | What do you mean?
""")
GREETING = _lines("""
    Hello, how are you? | Thank you very much! | Good night, see you tomorrow. | Haha, that's funny. | Okay, great.
""")
ADVICE = _lines("""
    What should I cook tonight? | Recommend a good book. | What is the best way to travel there? | Find me a recipe.
    Where is a good place to stay? | Any tips for getting fit? | Which one is worth buying? | Plan a weekend trip.
    What are some fun things to do? | Suggest a present. | What are good ways to learn it?
""")
MEMORY = _lines("""
    What is my dog's name? | Where do I work? | What did I say about the trip? | What did you recommend to me?
    When is my sister's birthday? | What food do I like? | What do you know about my car?
""")
KNOWLEDGE = _lines("""
    What is the atomic mass of iron? | Who won the war? | Explain how a vaccine works. | Convert 5 miles to kilometres.
    How do I sort a list in Python? | In what year was the empire founded? | What is the population of the country?
    Why does this error message appear? | What do you know about Rome? | Summarise this article.
    Who are you? | Tell me about yourself.
""")
