"""From exact counts to a release drawn from a finite set of stated size. No I/O."""
