"""Prompt chains: projects of prompts that feed one another."""
