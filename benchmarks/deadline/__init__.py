"""A contest's last minute: uploads beside a crowd of open pages."""
