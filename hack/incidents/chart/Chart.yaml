apiVersion: v2
name: orders
description: The release that an incident upgrades and rolls back.
version: 1.0.0
