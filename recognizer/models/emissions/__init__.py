"""What each state emits."""
