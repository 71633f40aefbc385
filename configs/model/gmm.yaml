# The four-stage GMM-HMM recipe, with the defaults in lombard/training/options.py.
