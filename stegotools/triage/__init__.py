"""Forensic triage: from the scores of tests to verdicts at a known rate of false alarms."""
