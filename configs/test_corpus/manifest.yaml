name: manifest
