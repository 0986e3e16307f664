"""Where Fabric keeps the exceptions."""
