"""The map of the documents and the notebook figures. Plotly loads with the first figure."""
