"""The API and the site. Routes and pages only translate between HTTP and the services."""
