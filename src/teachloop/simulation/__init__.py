"""Strategies run against learners, with no person."""
