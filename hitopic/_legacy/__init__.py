"""What only the stored models of earlier formats need."""
