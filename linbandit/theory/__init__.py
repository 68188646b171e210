"""Inequalities, proxies and bets: pure functions, named as in the proofs."""
