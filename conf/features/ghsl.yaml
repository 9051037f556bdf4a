# Settlement features from the Global Human Settlement Layer, and your own GeoTIFFs, at each place.
kind: ghsl
products: [Built_S, Built_H, Built_V, Built_C_MSZ, Built_C_FUN, POP, SMOD]
epoch: 2020 # 1975 to 2030 in steps of 5; Built_H and Built_C exist for 2018 only
files: [] # paths, or {path, name, band, categorical, nodata, unit}
cell: 100 # metres; a finer raster gives the cell's mean or majority. null: the pixel at each point
folder: ${paths.data}/ghsl
url: https://jeodpp.jrc.ec.europa.eu/ftp/jrc-opendata/GHSL # null: use only the tiles in the folder
