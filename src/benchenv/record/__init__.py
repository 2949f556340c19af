"""The record: everything that one invocation did and saw, and the verdict that follows from it."""
