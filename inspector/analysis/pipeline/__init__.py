"""What each pass did to one function, from the front end to its assembly."""
