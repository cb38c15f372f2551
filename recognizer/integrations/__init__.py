"""The recognizer behind the interfaces of other projects."""
