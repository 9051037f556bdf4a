# Test one model for all groups on a group that it has never seen.
kind: leave_group_out
folds: 20 # at most; further groups share folds
