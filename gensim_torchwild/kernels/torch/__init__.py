"""The kernel that trains with torch operations, and so can take an objective from the user."""
