"""`investigate`: measuring the open findings again, and naming and explaining their culprits."""
