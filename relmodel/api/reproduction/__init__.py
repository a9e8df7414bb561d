"""The paper's tables, with our model beside them."""
