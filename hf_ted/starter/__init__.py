"""The emotion model that ships with the package: an adapter and a head for an encoder on the Hub."""
