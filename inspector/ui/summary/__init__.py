"""What a run comes to: its verdict, its findings and what it leaves out."""
