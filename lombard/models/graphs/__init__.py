"""From grammars to graphs of HMM states, which every kind of model searches exactly."""
