"""The steps of the policy, one to a file. `routing/policy.py` puts them in order."""
