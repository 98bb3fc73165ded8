//! The routes that try something on a copy of a cluster.

use allot_model::report::{Bottlenecks, Explanation, WhatIf};
use axum::http::Method;

use super::{BodySpec, Handler, Route};
use crate::Rule::Read;
use crate::api::parameter::Parameter;
use crate::api::parameter_sets::{CHANGE, FILE_NAME, FORMAT, LIST, WORK};
use crate::api::trials;

pub(super) const ROUTES: &[Route] = &[
    Route::new(&Method::GET, "/apps/{id}/why", "why", Read)
        .summary("Why an application's next task or gang waits, and what would start it")
        .parameters(&[&[FORMAT]])
        .returns::<Explanation>()
        .handler(Handler::Trial(trials::why)),
    Route::new(&Method::GET, "/bottlenecks", "bottlenecks", Read)
        .summary("All waiting work by what binds it, the most tasks first")
        .parameters(&[LIST])
        .returns::<Bottlenecks>()
        .handler(Handler::Trial(trials::bottlenecks)),
    Route::new(&Method::GET, "/fit", "fit", Read)
        .summary("What would become of some tasks if they were submitted now")
        .parameters(&[WORK, &[CHANGE, FORMAT]])
        .returns::<Explanation>()
        .handler(Handler::Trial(trials::fit)),
    Route::new(&Method::POST, "/fit", "fitFile", Read)
        .summary("What would become of an application or a manifest; it changes nothing")
        .parameters(&[&[
            Parameter::text("queue", "The leaf queue, in place of the body's own."),
            FILE_NAME,
            CHANGE,
            FORMAT,
        ]])
        .upload(BodySpec {
            about: "An application as in `allot.yaml`, or a Kubernetes Pod or workload.",
            media_types: &["application/json", "application/yaml"],
            // Kubernetes stores no object of over 1.5 MiB.
            max_mebibytes: 2,
        })
        .returns::<Explanation>()
        .handler(Handler::Trial(trials::fit_file)),
    Route::new(&Method::GET, "/whatif", "whatIf", Read)
        .summary("What some changes would do to queues and to waiting and running work")
        .parameters(&[&[CHANGE.required()], LIST])
        .returns::<WhatIf>()
        .handler(Handler::Trial(trials::what_if)),
    Route::new(&Method::POST, "/whatif", "whatIfFile", Read)
        .summary("What a file, and then some changes, would do; it changes nothing")
        .parameters(&[&[FILE_NAME, CHANGE], LIST])
        .upload(BodySpec {
            about: "Part of an `allot.yaml`, a `capacity-scheduler.xml` or a `queues.yaml`.",
            media_types: &["application/json", "application/yaml", "application/xml"],
            // About 5,000 queues of ten properties each.
            max_mebibytes: 8,
        })
        .returns::<WhatIf>()
        .handler(Handler::Trial(trials::what_if)),
];
