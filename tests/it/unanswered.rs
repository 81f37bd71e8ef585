//! A message that no rule answers decides nothing.
