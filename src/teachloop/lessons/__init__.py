"""The rules of coach and tutor lessons, and their local driver."""
