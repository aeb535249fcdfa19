"""The Prologue tab: the SystemZ lab."""
