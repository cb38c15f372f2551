"""The loops. They trust their arguments, and may change in any release."""
