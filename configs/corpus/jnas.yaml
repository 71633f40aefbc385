name: jnas
