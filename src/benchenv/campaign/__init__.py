"""Join the stages: each function here is what one command does."""
