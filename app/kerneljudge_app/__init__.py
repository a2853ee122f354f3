"""The service: the API and the site, over the store. It runs no problem and no submission, and needs no torch."""
