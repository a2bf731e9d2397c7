"""`report`: what traffic did, and what to do about it. It reads any amount once, in bounded memory."""
