"""The table of the fields that kubeqty reads, and the records that are made of them."""
