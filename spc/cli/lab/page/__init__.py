"""What one tab of the browser shows. Text from users and files goes into labels, which keep it as text."""
