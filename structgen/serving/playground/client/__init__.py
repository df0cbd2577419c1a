"""What a served page needs to call its server: the calls, and the dialog that asks for the key."""
