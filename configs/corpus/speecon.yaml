name: speecon
