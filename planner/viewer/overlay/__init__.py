"""What is drawn over the map, as SVG shapes in pixels. `page/page.css` has the colours."""
