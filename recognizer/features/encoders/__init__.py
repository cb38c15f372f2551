"""Networks that learned speech before any take was recorded: our own, and Whisper's."""
