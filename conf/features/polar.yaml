# Adds each row's distance (m) and angle (degrees, clockwise) from its transmitter.
kind: polar
transmitter: ${oc.select:dataset.transmitter,null}
azimuth: ${oc.select:dataset.azimuth,null}
distance: ${oc.select:dataset.distance,null}
distance_unit: ${oc.select:dataset.distance_unit,null}
# How to read the transmitter's position, and the default columns of a file of transmitters.
crs: ${oc.select:dataset.crs,'EPSG:4326'}
coordinates: ${oc.select:dataset.coordinates,null}
group: ${oc.select:dataset.group,null}
min_distance: 1.0 # metres; nearer rows are set to it
max_distance: null # metres; by default, what is plausible for the survey
cut: null # degrees where the angle wraps around; by default, in the widest gap of the data
