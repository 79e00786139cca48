//! The service as the function runs it, on a site whose every part can be made to fail.

mod alerts;
mod catch_up;
mod fakes;
mod formats;
mod index;
mod live;
mod simulation;
mod site;
mod stored_formats;
