suites: [suite.yaml]
prompts: [v1.txt]
models:  # the prices are made up, and are for a million tokens
  small: python:models.py:small,input_price=0.1,output_price=0.4
  medium: python:models.py:medium,input_price=0.5,output_price=2
  large: python:models.py:large,input_price=3,output_price=15
min_pass_rate: 0.8
