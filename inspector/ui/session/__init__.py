"""What a window does, apart from any widget: opening, building, running and saving."""
