"""What each SystemZ prologue instruction is for, the frame's layout, and stepping."""
