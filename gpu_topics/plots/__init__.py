"""The map of the documents and the notebook figures. Plotly loads with the figures' modules."""
