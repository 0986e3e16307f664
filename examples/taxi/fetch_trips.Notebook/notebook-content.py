# Fabric notebook source

# METADATA ********************

# META {
# META   "kernel_info": {
# META     "name": "synapse_pyspark"
# META   },
# META   "dependencies": {
# META     "lakehouse": {
# META       "default_lakehouse": "a6bbb62f-363a-4cc9-82d1-fc1618653153",
# META       "default_lakehouse_name": "Taxi",
# META       "default_lakehouse_workspace_id": "00000000-0000-0000-0000-000000000000"
# META     }
# META   }
# META }

# MARKDOWN ********************

# Downloads months of New York yellow taxi trips, and replaces the table Taxi.rides with them.

# PARAMETERS CELL ********************

Year = 2024
Months = 12

# CELL ********************

import os
import urllib.request

os.makedirs("/lakehouse/default/Files/downloads", exist_ok=True)
files = [f"yellow_tripdata_{Year}-{month:02}.parquet" for month in range(1, Months + 1)]
for file in files:
    urllib.request.urlretrieve(
        f"https://d37ci6vzurychx.cloudfront.net/trip-data/{file}",
        f"/lakehouse/default/Files/downloads/{file}",
    )

# CELL ********************

from functools import reduce

from pyspark.sql.functions import current_timestamp, lit

# The columns' types change over the years, so each month is read by itself.
months = [spark.read.parquet(f"Files/downloads/{file}") for file in files]
rides = reduce(lambda all, one: all.unionByName(one, allowMissingColumns=True), months)
rides = rides.withColumn("loaded_by", lit("fetch_trips")).withColumn(
    "loaded_at", current_timestamp()
)
rides.write.mode("overwrite").option("overwriteSchema", "true").saveAsTable("rides")

# CELL ********************

# MAGIC %%sql
# MAGIC SELECT payment_type, count(*) AS trips, round(avg(tip_amount), 2) AS tip
# MAGIC FROM rides GROUP BY payment_type ORDER BY payment_type
