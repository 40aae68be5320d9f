"""`spc lab`: the bench in one local page. Only `server` and the modules in `page` know of NiceGUI."""
