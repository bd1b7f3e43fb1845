"""The table of a job's rows, which the report and the review both show."""
