# The most honest split that the data's columns allow.
kind: auto
test_from: ${oc.select:dataset.test_from,null}
