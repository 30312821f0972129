pool: 20
migrate: false
