//! The routes that try something on a copy of a cluster.

use allot_model::report::{Bottlenecks, Explanation, WhatIf};

use super::Handler::Trial;
use super::{GET, POST};
use crate::RequiredAccess::Read;
use crate::api::parameter::text;
use crate::api::parameter_sets::{CHANGE, FILE_NAME, FORMAT, GROUPS, LIST, WORK};
use crate::api::{BodySpec, Route, trials};

pub(super) const ROUTES: &[Route] = &[
    Route::new(GET, "/apps/{id}/why", "why", Read, Trial(trials::why))
        .summary("Why an application's next task or gang waits, and what would start it")
        .parameters(&[&[FORMAT]])
        .returns::<Explanation>(),
    Route::new(GET, "/bottlenecks", "bottlenecks", Read, Trial(trials::bottlenecks))
        .summary("All waiting work by what binds it, the most tasks first")
        .parameters(&[LIST])
        .returns::<Bottlenecks>(),
    Route::new(GET, "/fit", "fit", Read, Trial(trials::fit))
        .summary("What would become of some tasks if they were submitted now")
        .parameters(&[WORK, &[CHANGE, FORMAT]])
        .returns::<Explanation>(),
    Route::new(POST, "/fit", "fitFile", Read, Trial(trials::fit_file))
        .summary("What would become of an application or a manifest; it changes nothing")
        .parameters(&[&[
            text("queue", "The leaf queue, in place of the body's own."),
            text("user", "Who submits it, in place of the body's own."),
            GROUPS,
            FILE_NAME,
            CHANGE,
            FORMAT,
        ]])
        .upload(BodySpec {
            about: "An application as in `allot.yaml`, or a Kubernetes manifest of one or more workloads.",
            media_types: &["application/json", "application/yaml"],
            // Kubernetes stores no object of over 1.5 MiB.
            max_mebibytes: 2,
        })
        .returns::<Explanation>(),
    Route::new(GET, "/whatif", "whatIf", Read, Trial(trials::what_if))
        .summary("What some changes would do to queues and to waiting and running work")
        .parameters(&[&[CHANGE.required()], LIST])
        .returns::<WhatIf>(),
    Route::new(POST, "/whatif", "whatIfFile", Read, Trial(trials::what_if))
        .summary("What a file, and then some changes, would do; it changes nothing")
        .parameters(&[&[FILE_NAME, CHANGE], LIST])
        .upload(BodySpec {
            about: "Part of an `allot.yaml`, a `capacity-scheduler.xml` or a `queues.yaml`.",
            media_types: &["application/json", "application/yaml", "application/xml"],
            // About 5,000 queues of ten properties each.
            max_mebibytes: 8,
        })
        .returns::<WhatIf>(),
];
