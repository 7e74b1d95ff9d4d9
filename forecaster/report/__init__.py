"""What people read: the terminal, figures and pages."""
